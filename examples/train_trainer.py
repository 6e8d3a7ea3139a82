"""Trains a relation classifier with Trainer, and writes predictions: train_trainer.py OUT MODEL RUN"""

import sys

from transformers import AutoModelForSequenceClassification, Trainer, TrainingArguments

import sdkfast

TASK = "relations"
corpus, run = sdkfast.load(sys.argv[1]), sys.argv[3]
model = AutoModelForSequenceClassification.from_pretrained(sys.argv[2], **corpus.label_maps(TASK))
# Each item is one whole batch of ours.
arguments = TrainingArguments(run, per_device_train_batch_size=1, num_train_epochs=3, report_to=[])
batches = corpus.batches(TASK, max_tokens=4096)
trainer = Trainer(model, arguments, compute_metrics=corpus.compute_metrics(TASK), **batches.for_trainer())
trainer.train()

split = "test" if "test" in corpus.splits(TASK) else "train"
predicted = trainer.predict(corpus.dataset(TASK)[split])
print(split, predicted.metrics)
if trainer.is_world_process_zero():
    sdkfast.write_jsonl(corpus.decode(TASK, predicted, split), f"{run}/predicted.jsonl", overwrite=True)
