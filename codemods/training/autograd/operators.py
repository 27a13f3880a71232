"""What torch's functions and a tensor's methods do to a gradient."""

import re

from codemods.training.autograd.traces import Kind
from codemods.training.catalogue import names

CUTTING = {
    "detach": Kind.DETACH,
    "detach_": Kind.DETACH,
    "item": Kind.NUMBER,
    "numpy": Kind.FOREIGN,
    "tolist": Kind.FOREIGN,
}
"""Methods that keep a value and drop its graph."""
DISCRETE = names(
    "argmax argmin argsort eq ne gt ge lt le long int bool count_nonzero nonzero isnan isfinite multinomial"
    " one_hot bucketize"
)
RANKING = names("max min topk sort")
DESCRIBING = names("shape size dim ndim numel nelement device dtype")
"""They tell about a tensor without depending on its values."""
SHAPING = names("to cuda view reshape expand repeat view_as expand_as type_as type permute transpose get pop")
"""Methods whose arguments get no gradient."""
COMMON_METHODS = names("mean sum float item detach clone")
"""A large library defines methods of these names too, but on a loss they are the tensor's own."""
SETTINGS = names("dim axis keepdim device dtype reduction ignore_index label_smoothing num_classes")
FACTORY = re.compile(
    r"(new_)?(zeros|ones|empty|full|rand|randn|randint|randperm|arange|linspace|eye)(_like)?"
)
FUNCTION = re.compile(r"torch\.((nn\.functional|linalg|special|fft)\.)?(?!load$|compile$|vmap$)[a-z]\w*")
COPIES = names("torch.tensor torch.autograd.Variable torch.autograd.variable.Variable")
CONVERSIONS = names("torch.as_tensor torch.Tensor torch.FloatTensor torch.cuda.FloatTensor")
"""They keep the graph of a tensor, and lose those of a list's items."""
FOREIGN_PACKAGES = ("numpy.", "sklearn.", "scipy.", "math.", "statistics.", "builtins.round", "builtins.int")
COUNTERS = names("builtins.len builtins.range")
REDUCERS = names("builtins.sum builtins.abs builtins.max builtins.min builtins.next")
COLLECTORS = names(
    "builtins.list builtins.tuple builtins.zip builtins.enumerate builtins.iter builtins.reversed"
    " itertools.cycle itertools.islice tqdm.tqdm tqdm.auto.tqdm"
)
LOADERS = names("torch.utils.data.DataLoader torch.utils.data.dataloader.DataLoader")
BATCH_PARAMETERS = {"compute_loss": "inputs", "training_step": "batch"}
CONFIGURATIONS = names("args config cfg hparams opt opts")
