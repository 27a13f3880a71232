trainer:
  callbacks:
    - class_path: lightning.pytorch.callbacks.ModelCheckpoint
data:
  class_path: extras.Digits
