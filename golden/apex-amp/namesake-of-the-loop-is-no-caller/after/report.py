from other import run_epoch

print(run_epoch([1]))
