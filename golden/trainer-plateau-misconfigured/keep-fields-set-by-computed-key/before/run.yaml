metric_for_best_model: loss
greater_is_better: false
num_train_epochs: 5
