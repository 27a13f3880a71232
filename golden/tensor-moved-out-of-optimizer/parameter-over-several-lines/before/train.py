import torch
from torch import nn

device = torch.device("cuda")
number_of_prompt_tokens, embedding_dimension, initial_standard_deviation = 4, 8, 0.02
prompt = nn.Parameter(
    torch.randn(number_of_prompt_tokens, embedding_dimension) * initial_standard_deviation
).to(device)
optimizer = torch.optim.Adam([prompt], lr=0.1)
