"""A plain FastAPI endpoint around the steps of `zero_shot.py`.

python endpoint.py LABELS.txt PORT
"""

import shutil
import sys
import tempfile
from pathlib import Path

import cv2
import torch
import uvicorn
from fastapi import FastAPI, UploadFile
from transformers import AutoModel, AutoProcessor
from transformers.utils import logging

logging.set_verbosity_error()
logging.disable_progress_bar()
names = Path(sys.argv[1]).read_text().splitlines()
model = AutoModel.from_pretrained("google/siglip2-base-patch16-224").requires_grad_(False)
processor = AutoProcessor.from_pretrained("google/siglip2-base-patch16-224")
prompts = [f"a photo taken at a {name.lower()}." for name in names]
tokens = processor(text=prompts, padding="max_length", max_length=64, return_tensors="pt")
texts = torch.nn.functional.normalize(model.text_model(tokens.input_ids).pooler_output)
app = FastAPI()
app.get("/health")(lambda: {})


@app.post("/v1/predict")
def predict(file: UploadFile):
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(file.file, copy)
        copy.flush()
        video, frames = cv2.VideoCapture(copy.name), []
        step, number = round(video.get(cv2.CAP_PROP_FPS)), 0
        while video.grab():
            if number % step == 0:
                frames.append(cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB))
            number += 1
    pixels = processor(images=frames, return_tensors="pt").pixel_values
    features = torch.nn.functional.normalize(model.vision_model(pixels).pooler_output)
    return {"label": names[(texts @ features.mean(0)).argmax()]}


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), log_level="warning")
