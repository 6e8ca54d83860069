"""Zero-shot prediction, written plainly: OpenCV frames, one a second, through transformers.

python zero_shot.py FOLDER LABELS.txt OUTPUT.txt
"""

import sys
from pathlib import Path

import cv2
import torch
from transformers import AutoModel, AutoProcessor
from transformers.utils import logging

logging.set_verbosity_error()
logging.disable_progress_bar()
torch.set_grad_enabled(False)
folder, labels, output = map(Path, sys.argv[1:])
names = labels.read_text().splitlines()
model = AutoModel.from_pretrained("google/siglip2-base-patch16-224")
processor = AutoProcessor.from_pretrained("google/siglip2-base-patch16-224")
prompts = [f"a photo taken at a {name.lower()}." for name in names]
tokens = processor(text=prompts, padding="max_length", max_length=64, return_tensors="pt")
texts = torch.nn.functional.normalize(model.text_model(tokens.input_ids).pooler_output)

answers = []
for path in sorted(folder.iterdir()):
    video, frames = cv2.VideoCapture(str(path)), []
    step, number = round(video.get(cv2.CAP_PROP_FPS)), 0
    while video.grab():
        if number % step == 0:
            frames.append(cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB))
        number += 1
    features = model.vision_model(
        processor(images=frames, return_tensors="pt").pixel_values
    ).pooler_output
    answers.append(names[(texts @ torch.nn.functional.normalize(features).mean(0)).argmax()])
output.write_text("\n".join(answers))
