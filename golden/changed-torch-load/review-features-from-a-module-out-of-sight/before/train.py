import os

import torch
from squad_tools import convert_examples_to_features


def features_of(examples, tokenizer, cache):
    if os.path.exists(cache):
        return torch.load(cache)
    features = convert_examples_to_features(examples, tokenizer)
    torch.save(features, cache)
    return features
