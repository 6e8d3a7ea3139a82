"""Fits a scikit-learn classifier on a frozen encoder's hidden states: hidden_states.py OUT MODEL"""

import sys

import torch
from sklearn.linear_model import LogisticRegression
from transformers import AutoModel

import sdkfast

TASK = "sentiment_binary"
corpus, model = sdkfast.load(sys.argv[1]), AutoModel.from_pretrained(sys.argv[2])
corpus.check_vocabulary(model, TASK)


@torch.inference_mode()
def features(split: str) -> tuple[torch.Tensor, torch.Tensor]:
    means, labels = [], []
    for batch in corpus.batches(TASK, split, max_tokens=8192, shuffle=False, group_by_length=True):
        labels.append(batch.pop("labels"))
        mask = batch["attention_mask"].unsqueeze(-1)
        means.append((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))
    return torch.cat(means), torch.cat(labels)


classifier = LogisticRegression(max_iter=1000).fit(*features("train"))
for split in corpus.splits(TASK):
    print(f"{split}: accuracy {classifier.score(*features(split)):.3f}")
