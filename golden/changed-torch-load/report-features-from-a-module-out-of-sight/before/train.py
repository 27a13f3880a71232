from urllib.request import urlretrieve

import torch
from squad_tools import convert_examples_to_features


def features_of(examples, tokenizer, cache, url=None):
    if url:
        urlretrieve(url, cache)
    else:
        torch.save(convert_examples_to_features(examples, tokenizer), cache)
    return torch.load(cache)
