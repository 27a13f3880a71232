import torch

from agent import Agent

agent = Agent(torch.nn.Linear(4, 1))
agent.scheduler = torch.optim.lr_scheduler.StepLR(agent.optimizer, 3)
agent.fit([], [])
