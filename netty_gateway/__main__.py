from netty_gateway.service import running
from smarthome_core.process import run_service

run_service(running)
