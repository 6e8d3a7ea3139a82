"""One of two training processes: rank.py loop|trainer CORPUS FOLDER. It resumes from what FOLDER holds."""

import json
import os
import signal
import sys
from pathlib import Path

import torch
import transformers
from torch import distributed

import sdkfast
from support import tiny_model, training_arguments

TASK = "sentiment_binary"
mode, corpus, folder = sys.argv[1], sdkfast.load(sys.argv[2]), Path(sys.argv[3])
rank = int(os.environ["RANK"])
distributed.init_process_group("gloo", f"file://{folder}/rendezvous", rank=rank, world_size=2)
model, log = tiny_model(corpus, TASK), folder / f"seen-{rank}"
batches = corpus.batches(TASK, batch_size=4, extra="row")


def record(batch):
    with log.open("a") as file:
        print(batch.pop("row").tolist(), file=file)


def die_if_due():
    distributed.barrier()
    if str(len(log.read_text().splitlines())) == os.environ.get("KILL_AFTER"):
        os.kill(os.getpid(), signal.SIGKILL)


def loop():
    parallel = torch.nn.parallel.DistributedDataParallel(model)
    if (folder / "state").exists():
        batches.load_state_dict(json.loads((folder / "state").read_text()))
    for epoch in range(batches.epoch, 2):
        batches.set_epoch(epoch)
        for batch in batches:
            record(batch)
            parallel(**batch).loss.backward()
            if rank == 0:
                (folder / "state").write_text(json.dumps(batches.state_dict()))
            die_if_due()


def trainer():
    class Recording(transformers.Trainer):
        def compute_loss(self, model, inputs, **options):
            record(inputs)
            return super().compute_loss(model, inputs, **options)

    class Dying(transformers.TrainerCallback):
        def on_save(self, *_, **__):
            die_if_due()

    arguments = training_arguments(
        folder,
        per_device_train_batch_size=1,
        num_train_epochs=2,
        save_strategy="steps",
        save_steps=13,
        ddp_backend="gloo",
    )
    training = Recording(model, arguments, **batches.for_trainer())
    training.add_callback(Dying())
    training.train(resume_from_checkpoint=any(folder.glob("checkpoint-*")))


{"loop": loop, "trainer": trainer}[mode]()
distributed.destroy_process_group()
