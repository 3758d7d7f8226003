"""The pipelines behind FastAPI, as fast as we could make them."""

import numpy as np
import sklearn
from fastapi import FastAPI, Request, Response
from msgspec import json

from benchmarks.serve._models import DESCRIPTIONS, fit_twins

sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
app = FastAPI()


def add_route(name):
    pipeline, _, [row, *_] = fit_twins(name)
    columns, dtype = list(row), object if name == "mixed" else float

    # No pydantic, no pandas and no thread pool: each would slow it.
    @app.post(f"/v1/models/{name}/predict")
    async def predict(request: Request):
        rows = json.decode(await request.body())["rows"]
        cells = np.array([[row[column] for column in columns] for row in rows], dtype)
        answer = {"predictions": pipeline.predict(cells).tolist()}
        return Response(json.encode(answer), media_type="application/json")


for name in DESCRIPTIONS:
    add_route(name)
