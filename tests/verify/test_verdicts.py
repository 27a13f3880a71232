import re

import pytest
from packaging.version import Version

from codemods.verify.divergence import first_divergence

SET_UP = """\
import torch
from torch import nn
model = nn.Sequential(nn.Linear(6, 16), nn.Tanh(), nn.Linear(16, 3)).cuda()
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
batches = torch.randn(40, 16, 6).cuda()
"""
APEX = f"""{SET_UP}
from apex import amp
model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
for x in batches:
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(x), x[:, :3].argmax(1))
    with amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    nn.utils.clip_grad_norm_(amp.master_params(optimizer), 0.5)
    optimizer.step()
"""
NATIVE = f"""{SET_UP}
scaler = torch.amp.GradScaler("cuda")
for x in batches:
    optimizer.zero_grad()
    with torch.autocast("cuda"):
        loss = nn.functional.cross_entropy(model(x), x[:, :3].argmax(1))
    scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    nn.utils.clip_grad_norm_(model.parameters(), 0.5)
    scaler.step(optimizer)
    scaler.update()
"""
PLAIN = f"""{SET_UP}
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 30)
for x in batches:
    optimizer.zero_grad()
    model(x).square().mean().backward()
    optimizer.step()
"""
STEPPED = PLAIN + "    scheduler.step()\n"


def test_a_right_migration_is_equivalent(compare):
    result = compare(APEX, NATIVE)
    assert result.judgement.verdict == "equivalent"
    assert [{b.dtype for b in trace.backwards} for trace in (result.before, result.after)] == [
        {"float32"},
        {"float16"},
    ]
    assert result.overflow.first_skip == 0


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("    scaler.unscale_(optimizer)\n", "", "unscale_"),
        ("    scaler.update()\n", "", "scaler.update()"),
        ("scaler.step(optimizer)", "optimizer.step()", "use `scaler.step(optimizer)`"),
        (
            "scaler.step(optimizer)",
            "scaler.step(optimizer) if not scaler.get_scale() else optimizer.step()",
            "scaler.step",
        ),
        ('autocast("cuda")', 'autocast("cuda", enabled=False)', "not under autocast"),
        ("for x in batches:", 'torch.autocast("cuda").__enter__()\nfor x in batches:', "end the region"),
        ('GradScaler("cuda")', 'GradScaler("cuda", enabled=False)', "scaler.scale"),
        ("lr=0.01", "lr=0.01, eps=0.1", "optimizer or its options"),
        ("model(x),", "model(2 * x),", "the model, the data"),
    ],
)
def test_a_wrong_migration_is_broken(compare, right, wrong, cause):
    judgement = compare(APEX, NATIVE.replace(right, wrong)).judgement
    assert judgement.verdict == "broken"
    assert judgement.step in (1, 2)
    assert cause in judgement.cause


def test_only_the_injected_overflow_shows_that_overflows_are_hidden(compare):
    clip = "    for p in model.parameters(): p.grad.nan_to_num_()\n    scaler.unscale_"
    judgement = compare(APEX, NATIVE.replace("    scaler.unscale_", clip)).judgement
    assert judgement.verdict == "broken"
    assert "injected overflow" in judgement.reason


def test_a_schedule_repair_runs_until_it_shows(compare):
    result = compare(PLAIN, STEPPED, steps=5)
    assert result.judgement.verdict == "repaired"
    assert "at update 31" in result.judgement.reason


def test_a_late_crash_is_seen_while_that_is_cheap(compare):
    judgement = compare(PLAIN, PLAIN + "1 / 0\n", steps=5).judgement
    assert (judgement.verdict, judgement.step) == ("broken", 41)


def test_a_late_crash_of_both_only_ends_the_comparison(compare):
    result = compare(PLAIN + "1 / 0\n", PLAIN + "\n1 / 0\n")
    assert (
        result.judgement.reason == "the runs agree up to update 20, and run on at the same rates to update 40"
    )
    assert sum("both versions fail with ZeroDivisionError" in note for note in result.notes) == 1


@pytest.mark.parametrize(("cast", "verdict"), [(".half()", "broken"), ("", "equivalent")])
def test_a_cast_that_only_apex_allows_is_no_shared_crash(compare, cast, verdict):
    result = compare(f"{APEX}model(x.half())\n", f"{NATIVE}model(x{cast})\n", steps=3)
    assert result.judgement.verdict == verdict


def test_a_mask_among_the_parameters_and_unseeded_generators_are_no_obstacle(compare):
    extras = """\
import numpy as np
batches += np.random.RandomState().rand() + np.random.default_rng().random()
optimizer.add_param_group({"params": nn.Parameter(batches > 0, requires_grad=False)})
"""
    script = PLAIN.replace(SET_UP, SET_UP + extras)
    assert script != PLAIN
    assert compare(script, script + "\n", steps=3).judgement.verdict == "equivalent"


def test_an_error_in_untouched_code_is_not_the_rewrites(compare):
    after = "import torch\ntorch.gone()\n" + PLAIN
    assert compare("1 / 0\n" + after, after).judgement.verdict == "inconclusive"
    assert compare("1 / 0\n" + PLAIN, after).judgement.verdict == "broken"


def test_gradients_that_a_closure_makes(compare):
    body = "    optimizer.zero_grad()\n    model(x).square().mean().backward()\n    optimizer.step()\n"
    closure = "    optimizer.step(lambda: (optimizer.zero_grad(), model(x).square().mean().backward()))\n"
    assert compare(PLAIN.replace(body, closure), PLAIN).judgement.verdict == "equivalent"


@pytest.mark.parametrize(("rate", "verdict"), [("0.01", "repaired"), ("0.001", "broken")])
def test_a_removed_interface_has_a_stand_in(compare, needs, rate, verdict):
    needs("transformers")
    before = "import transformers\n" + STEPPED.replace("torch.optim.Adam", "transformers.AdamW").replace(
        "30)", "30, verbose=True)"
    )
    result = compare(before, STEPPED.replace("0.01", f"{rate}, eps=1e-6"))
    assert (result.judgement.verdict, result.before.stand_ins) == (
        verdict,
        {"transformers.AdamW", "verbose="},
    )


def test_a_removed_interface_that_the_rewrite_keeps(compare):
    script = STEPPED.replace("30)", "30, verbose=True)")
    result = compare(script, script + "\n")
    if Version(result.before.torch) < Version("2.7"):
        pytest.skip("this torch still has `verbose`")
    assert "both versions fail" in result.judgement.reason


@pytest.mark.parametrize(
    "line",
    [
        "amp.initialize(nn.Tanh()); print(amp._amp_state.loss_scalers[0].loss_scale())",
        "nn.LocalResponseNorm(2)(torch.ones(1, 2, 3, 3).cuda().half())",
        "torch.set_default_tensor_type(torch.cuda.FloatTensor); torch.ones(2).cuda() + torch.Tensor(2)",
        "torch.cuda.random.set_rng_state(torch.cuda.random.get_rng_state())",
        "torch.randn(2, device='cuda', generator=torch.Generator('cuda').manual_seed(1))",
        "torch.cuda.reset_max_memory_allocated(); torch.cuda.memory_stats()['allocated_bytes.all.peak']",
        "with torch.cuda.nvtx.range('step'): torch.cuda.Stream().record_event().query()",
    ],
)
def test_what_real_scripts_call(compare, line):
    result = compare(
        *(
            f"import torch; from apex import amp; from torch import nn\n{line}\n{PLAIN}{end}"
            for end in ("", "\n")
        )
    )
    assert result.judgement.verdict == "equivalent", result.before.output


def test_a_schedule_that_never_shows_is_not_called_repaired(compare):
    result = compare(*(text.replace(", 30)", ", 3000)") for text in (PLAIN, STEPPED)))
    assert result.judgement.verdict == "equivalent"
    assert any("schedule did not show" in note for note in result.notes)


def test_a_lost_schedule_is_broken(compare):
    judgement = compare(STEPPED, PLAIN, steps=35).judgement
    assert (judgement.verdict, judgement.step) == ("broken", 31)


def test_weights_that_never_moved(compare):
    judgement = compare(PLAIN.replace("optimizer.step()", "scheduler.step()"), STEPPED).judgement
    assert judgement.verdict == "repaired"
    assert "never move" in judgement.reason


def test_one_scaler_update_for_several_optimizers(compare):
    def two(text, backward, step):
        second = "head = nn.Linear(6, 1).cuda(); other = torch.optim.SGD(head.parameters(), lr=0.1)\nfor x in"
        first, update, _ = text.replace("for x in", second).partition("    scaler.update()\n")
        return f"{first}    other.zero_grad(); {backward}.backward(); {step}\n{update}"

    before = two(APEX, "head(x).mean()", "other.step()")
    after = two(NATIVE, "scaler.scale(head(x).mean())", "scaler.step(other)")
    assert compare(before, after).judgement.verdict == "equivalent"


def test_a_rewrite_that_hangs_is_not_approved(compare):
    hanging = PLAIN + "    if x.data_ptr() == batches[30].data_ptr(): import time; time.sleep(600)\n"
    assert compare(PLAIN, hanging, timeout=6).judgement.verdict == "inconclusive"


def test_each_optimizer_is_traced(compare):
    second = "other = torch.optim.SGD(model[0].parameters(), lr=0.1)\nfor x in"
    two = PLAIN.replace("for x in", second) + "    other.step()\n"
    result = compare(two, two.replace("lr=0.1", "lr=0.2"))
    assert {update.optimizer for update in result.before.updates} == {0, 1}
    assert (result.judgement.verdict, result.judgement.step) == ("broken", 2)


@pytest.mark.parametrize(
    ("first_line", "reason"),
    [
        ("import not_installed", "No module named 'not_installed'"),
        ("open('data.bin')", "No such file"),
        ("raise SystemExit(0)", "neither version makes an update"),
        ("1 / 0", "both versions fail with ZeroDivisionError: division by zero (train.py:1)"),
        ("from apex.parallel import Reducer; Reducer(None)", "the stand-in for apex has no Reducer"),
        ("from apex import amp; amp._amp_state.handle", "the original cannot run"),
        ("import torch; torch.ones(1).to('cuda:7')", "cannot be run here"),
    ],
)
def test_inconclusive(compare, first_line, reason):
    judgement = compare(f"{first_line}\n{APEX}", f"{first_line}\n{NATIVE}", device="simulated").judgement
    assert judgement.verdict == "inconclusive"
    assert reason in judgement.reason


def test_a_script_that_does_not_repeat_itself_is_not_called_broken(compare):
    unseeded = "import torch; torch.seed()\n" + PLAIN
    assert "differs from run to run" in compare(unseeded, unseeded + "\n").judgement.reason


def test_a_clip_of_scaled_gradients_shows_even_if_it_is_idle(compare):
    before, after = (text.replace("0.5)", "1000)") for text in (APEX, NATIVE))
    judgement = compare(before, after.replace("    scaler.unscale_(optimizer)\n", "")).judgement
    assert (judgement.verdict, judgement.reason) == ("broken", "gradients are clipped while still scaled")


def test_a_scaler_that_is_made_anew_never_backs_off(compare):
    anew = NATIVE.replace(
        "    optimizer.zero_grad()", '    scaler = torch.amp.GradScaler("cuda")\n    optimizer.zero_grad()'
    )
    assert "made anew" in compare(APEX, anew).judgement.cause


def test_rounding_that_compounds_is_not_called_broken(compare):
    def chaotic(text):
        return text.replace("Adam(model.parameters(), lr=0.01)", "SGD(model.parameters(), lr=30)")

    result = compare(chaotic(APEX), chaotic(NATIVE))
    assert result.judgement.verdict == "equivalent"
    assert result.judgement.reason.startswith("with casts off")


@pytest.mark.parametrize(("offset", "verdict"), [(300, "equivalent"), (30000, "broken")])
def test_float16_error_at_the_first_update(compare, offset, verdict):
    def shifted(text):
        return text.replace("model(x),", f"(model(x) + {offset} - {offset}) * 4,")

    result = compare(shifted(APEX), shifted(NATIVE))
    assert first_divergence(result.before, result.after, 1)
    assert result.judgement.verdict == verdict


def test_a_second_scheduler_that_starts_to_step(compare):
    second = "other = torch.optim.lr_scheduler.StepLR(optimizer, 3)\nfor x in"
    before = STEPPED.replace("for x in", second)
    assert compare(before, before + "    other.step()\n").judgement.verdict == "repaired"


@pytest.mark.parametrize(("work", "verdict"), [("flat.mul_(0.5)", "repaired"), ("flat.mul_(-1)", "broken")])
def test_gradients_in_a_flat_buffer(compare, work, verdict):
    flatten = """\
sizes = [weight.numel() for weight in model.parameters()]
flat = torch.zeros(sum(sizes)).cuda()
for weight, part in zip(model.parameters(), flat.split(sizes)):
    weight.grad = part.view_as(weight)
"""

    def flattened(script, work):
        script = script.replace(SET_UP, SET_UP + flatten).replace("optimizer.zero_grad()", "flat.zero_()")
        return re.sub(r"nn.utils.clip_grad_norm_.*", work, script)

    result = compare(flattened(APEX, "flat.mul_(0.5)"), flattened(NATIVE, work), steps=3)
    assert result.judgement.verdict == verdict
