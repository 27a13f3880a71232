import opt

o = opt.make(model)
print(opt.__dict__["cosine"](1))
