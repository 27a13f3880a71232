import pytest

from codemods.analysis.guards import is_version_guarded, may_be_caught


@pytest.mark.parametrize(
    ("source", "is_guarded"),
    [
        ("if torch.__version__ < '2': old()", True),
        ("IS_OLD = parse(torch.__version__) < V\ndef f():\n if IS_OLD: old()", True),
        ("def f():\n if torch.__version__ >= '2': return\n old()", True),
        ("x = old() if 'k' in signature(f).parameters else 1", True),
        ("if hasattr(torch, 'old'): old()", True),
        ("try: old()\nexcept (KeyError, TypeError): pass", True),
        ("try: new()\nexcept TypeError: old()", True),
        ("try: old()\nexcept: pass", True),
        ("try: old()\nexcept BaseException: pass", True),
        ("import torch\nMINOR = int(torch.__version__.split('.')[1])\nif MINOR < 8: old()", True),
        (
            "class A:\n def f(s): s.go = V(torch.__version__).major < 2\n def g(s): s.go and old()",
            True,
        ),
        ("New = torch.New if hasattr(torch, 'older') else None\nif New is None: old()", True),
        ("if re.match('1', torch.__version__) is not None: old()", True),
        ("import torch\nif getattr(torch, 'old', None): old()", True),
        ("flags = Flags(is_old=torch.__version__ < '2')\nif flags.is_old: old()", True),
        ("class R: pass\nif R(torch.__version__) < R('2'): old()", True),
        ("if torch.__version__ < '2': HAS = False\nelse: HAS = True\nif not HAS: old()", True),
        ("import compat\nif compat.IS_OLD: old()", True),
        ("from compat import IS_OLD\nif IS_OLD: old()", True),
        ("if verbose: old()", False),
        ("rows = load(torch.__version__)\nif len(rows) > 0: old()", False),
        ("def f(args):\n if args.resume: old()\nf(parse(torch.__version__))", False),
        ("import torch\nif getattr(args, 'old', None) is None: old()", False),
        ("if hasattr(args, 'seed'): old()", False),
        ("if torch.__version__ < '2': pass\nold()", False),
        ("try: old()\nexcept KeyError: pass", False),
        ("try:\n old()\n train()\nexcept Exception: pass", False),
        ("try:\n def f(): old()\nexcept TypeError: pass", False),
    ],
)
def test_version_guards(analyse, source, is_guarded):
    sample = analyse(source, compat="IS_OLD = torch.__version__ < '2'")
    assert is_version_guarded(sample.program, sample.call("old"), "TypeError", members="old") is is_guarded


@pytest.mark.parametrize(
    ("source", "is_caught"),
    [
        ("try: fail()\nexcept ValueError: pass", True),
        ("with contextlib.suppress(ValueError): fail()", True),
        ("def f(): fail()\ndef g(): f()\ntry: g()\nexcept Exception: pass", True),
        ("def f():\n f()\n fail()\nf()", False),
        ("try: fail()\nexcept KeyboardInterrupt: pass", False),
        ("try: fail()\nexcept ValueError: raise", False),
        ("try: fail()\nfinally: pass", False),
        ("try: pass\nexcept ValueError: fail()", False),
    ],
)
def test_handlers(analyse, source, is_caught):
    sample = analyse(source)
    assert may_be_caught(sample.program, sample.call("fail")) is is_caught
