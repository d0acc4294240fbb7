WIFI_NAME = "your network"
WIFI_PASSWORD = "its password"

HOST = "192.168.1.10"
PORT = 8081
TOKEN = "the device's token"
CA_FILE = None  # For wss://, a file on the board with the CA's certificate.

RELAY_PIN = 26
SENSOR_PIN = 4
REPORT_EVERY_S = 30
TRIAL_S = 300  # How long new firmware has to reach the cloud, before the old one is put back.
