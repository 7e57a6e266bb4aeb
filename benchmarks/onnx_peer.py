"""onnx_peer.py MODEL.ini THREADS STEPS: times batch 1 in ONNX Runtime, as PyTorch exports it."""

import json
import statistics
import sys
import tempfile
import time

import onnxruntime
import torch
import torch_peer


def main() -> None:
    model, threads, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    network = torch_peer.build_network(torch_peer.read_ini(model)).eval()
    x = torch.randn(1, *network.input_shape)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        torch.onnx.export(network, (x,), file.name, input_names=["x"], dynamo=False)
        session = onnxruntime.InferenceSession(file.name, options)
    warm_up, times, feed = 3, [], {"x": x.numpy()}
    for _ in range(warm_up + steps):
        start = time.perf_counter()
        session.run(None, feed)
        times.append(1000 * (time.perf_counter() - start))
    print(json.dumps({"step_ms": statistics.median(times[warm_up:])}))


if __name__ == "__main__":
    main()
