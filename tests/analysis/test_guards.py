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


_IMPORTS = "import argparse, inspect, torch\nOLD = torch.__version__ < '2'\np = argparse.ArgumentParser()\n"
_PARSED = "\nargs = p.parse_args()\n"


@pytest.mark.parametrize(
    "source",
    [
        "if len(inspect.signature(torch.load).parameters) < 5: old()",
        "known = inspect.getfullargspec(torch.load).args\nif len(known) < 5: old()",
        "extra = [] if OLD else ['x']\nif len(extra) == 0: old()",
        "new = getattr(torch, 'new', 0)\nif isinstance(new, int): old()",
        f"p.add_argument('--use-old', default=OLD){_PARSED}if args.use_old: old()",
        f"p.add_argument('-o', dest='way', default='a' if OLD else 'b'){_PARSED}if args.way == 'a': old()",
        f"p.set_defaults(use_old=OLD){_PARSED}if args.use_old: old()",
        f"{_PARSED}if OLD: args.way = 'a'\ndef f(args):\n if args.way == 'a': old()",
        "cfg = Config()\ncfg['use_old'] = OLD\nif cfg.use_old: old()",
        "def f(cfg):\n if cfg.get('use_old'): old()\ndef g(cfg): setattr(cfg, 'use_old', OLD)",
        "def f(cfg):\n if cfg.use_old: old()\nf(Config({'use_old': OLD}))",
        "def f(cfg):\n if cfg.from_afar: old()",
        "def f(new):\n if new is None: old()\nf(getattr(torch, 'new', None))",
        "def is_old():\n if OLD: return True\n return False\nif is_old(): old()",
        "def less(a, b): return a < b\ndef f(c):\n if c.v: old()\nf(C(v=less(torch.__version__, '2')))",
        "try: from torch import new\nexcept ImportError: new = None\nif new is None: old()",
        "def f(): old()\nif OLD: f()",
        "def f(): old()\ndef g(): f()\nrun = g if OLD else torch.new",
        "def f(): old()\ndef g():\n if not OLD: return torch.new()\n return f()",
        "def f(): old()\ntry: torch.new()\nexcept AttributeError: f()",
        "class A:\n def forward(self): old()\nif OLD: A()",
        "def for_others(): old()",
        "match torch.__version__[0]:\n case '1': old()",
        "[old() for x in xs if OLD]",
    ],
)
def test_a_version_decides_from_afar(analyse, source):
    other = "import main\ndef setup(cfg): cfg['from_afar'] = main.OLD\nif main.OLD: main.for_others()"
    sample = analyse(_IMPORTS + source, other=other)
    assert is_version_guarded(sample.program, sample.call("old"))


@pytest.mark.parametrize(
    "source",
    [
        f"p.add_argument('--use-old', default=OLD)\np.add_argument('--resume'){_PARSED}if args.resume: old()",
        f"p.add_argument('--version'){_PARSED}args.big = args.version > 1\ndef f(a):\n if a.big: old()",
        "for batch in torch.utils.data.DataLoader(data, pin_memory=OLD):\n if len(batch) > 1: old()",
        "def f(cfg):\n if cfg.resume: old()\nf(Config({'use_old': OLD, 'resume': path}))",
        "try: import wandb\nexcept ImportError: wandb = None\nif wandb is None: old()",
        "def f(): old()\nif OLD: f()\nf()",
        "def f(): old()\nif OLD: raise SystemExit\nf()",
        "def f(): old()\nif hasattr(model, 'module'): f()",
        "def f():\n old()\n g()\ndef g(): f()",
    ],
)
def test_ordinary_conditions_are_no_guards(analyse, source):
    sample = analyse(_IMPORTS + source)
    assert not is_version_guarded(sample.program, sample.call("old"))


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


@pytest.mark.parametrize(
    ("source", "is_guarded"),
    [
        ("if OLD: import compat", True),
        ("if OLD: from compat import f\nelse: from modern import f", True),
        ("if OLD: import between", True),
        ("def load():\n import compat\nif OLD: load()", True),
        ("try: from torch import linalg\nexcept ImportError: import compat", True),
        ("if OLD: import compat\nimport between", False),
        ("def is_torch_available(): return not OLD\nif is_torch_available(): import compat", False),
        ("if args.compat: import compat", False),
        ("if OLD: sys.exit('too old')\nimport compat", False),
    ],
)
def test_a_module_that_is_imported_only_under_a_guard(analyse, source, is_guarded):
    modules = {"compat": "import between\ndef f(): old()", "between": "import compat"}
    sample = analyse(_IMPORTS + source, **modules)
    compat = sample.program.snapshot.file(sample.file.path.with_name("compat.py"))
    assert is_version_guarded(sample.program, compat.names["old"][0]) is is_guarded
