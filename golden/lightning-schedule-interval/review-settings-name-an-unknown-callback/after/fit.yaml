trainer:
  callbacks:
    - class_path: lightning.pytorch.callbacks.ModelCheckpoint
    - class_path: extras.Pacer
data:
  class_path: extras.Digits
