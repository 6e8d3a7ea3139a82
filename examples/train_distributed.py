"""Trains in parallel, and resumes: torchrun --nproc-per-node 2 train_distributed.py OUT MODEL FILE"""

import os
import sys

import torch
from torch import distributed
from transformers import AutoModelForTokenClassification

import sdkfast

TASK = "pos"
corpus, checkpoint = sdkfast.load(sys.argv[1]), sys.argv[3]
has_gpu = torch.cuda.is_available()
device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if has_gpu else "cpu")
distributed.init_process_group("nccl" if has_gpu else "gloo")

model = AutoModelForTokenClassification.from_pretrained(sys.argv[2], **corpus.label_maps(TASK)).to(device)
parallel = torch.nn.parallel.DistributedDataParallel(model.train())
optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5)
batches = corpus.batches(TASK, batch_size=32, device=device)  # finds its rank by itself

parts = {"model": model, "optimizer": optimizer, "batches": batches}
if os.path.exists(checkpoint):
    for name, state in torch.load(checkpoint, map_location="cpu").items():
        parts[name].load_state_dict(state)

for epoch in range(batches.epoch, 3):
    batches.set_epoch(epoch)
    for step, batch in enumerate(batches):
        loss = parallel(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if step % 100 == 0 and distributed.get_rank() == 0:
            torch.save({name: part.state_dict() for name, part in parts.items()}, f"{checkpoint}.new")
            os.replace(f"{checkpoint}.new", checkpoint)
            print(f"epoch {epoch}: loss {loss.item():.3f}")
distributed.destroy_process_group()
