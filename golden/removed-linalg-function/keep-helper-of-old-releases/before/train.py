import torch


def decompose_before_linalg(matrix):
    values, vectors = torch.symeig(matrix, eigenvectors=True)
    return values, vectors


decompose = torch.linalg.eigh if hasattr(torch, "linalg") else decompose_before_linalg
