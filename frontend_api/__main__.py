from frontend_api.service import running
from smarthome_core.process import run_service

run_service(running)
