import os

# Before Flower is imported, and for the processes that the tests start.
os.environ |= {
    "FLWR_TELEMETRY_ENABLED": "0",
    "FLWR_DISABLE_UPDATE_CHECK": "1",
    "no_grpc_proxy": "127.0.0.1",
}
