from trainers import Trainer
