#!/bin/bash
# healthy.sh PORT PATH [PORT PATH]...: succeed if each answers 200 in this container.
# The images have no curl, and starting Python for every check would cost more than the service.
set -eu
while (($#)); do
  exec 3<>"/dev/tcp/127.0.0.1/$1"
  printf 'GET %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n' "$2" >&3
  read -r _ status _ <&3
  [[ $status == 200 ]] || exit 1
  shift 2
done
