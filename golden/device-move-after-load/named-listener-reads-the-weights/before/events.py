import collections
_listeners = collections.defaultdict(list)
def on(name, fn):
    _listeners[name].append(fn)
def emit(name):
    for fn in _listeners[name]:
        fn()
