from torch.utils.data import SequentialSampler
from transformers import Trainer


class InOrder(Trainer):
    def training_step(self, model, inputs, num_items_in_batch=None):
        self.seen = len(inputs["labels"])
        return super().training_step(model, inputs)

    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        self.model_accepts_loss_kwargs = False
        return model(**inputs)["loss"]

    def log(self, logs, start_time=None):
        super().log({**logs, "seen": self.seen})

    def _get_train_sampler(self, train_dataset=None):
        return SequentialSampler(self.train_dataset)


class Open(Trainer):
    def log(self, logs, *args):
        super().log(logs, *args)
