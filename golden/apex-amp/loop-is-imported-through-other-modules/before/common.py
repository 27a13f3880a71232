from engine import run_epoch as fit
