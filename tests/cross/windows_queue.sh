# The last part of windows.sh: the queue and the command, on SQLite and on a Linux Redis.

port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
redis-server --bind 127.0.0.1 --port "$port" --dir "$run" --appendonly yes --appendfsync always >"$run/redis.log" &
redis=$!

for source in queue_calls.c cpp_queue.cpp; do
    name=${source%.*}
    compile c_tests/$source "$name" "$built/libtimewheel_queue.dll.a"
    passes "$name" "$name.db" "$name"
    passes "$name" "redis://127.0.0.1:$port" "$name"
done

compile tests/cross/windows_files.c files "$built/libtimewheel_queue.dll.a"
passes files

cp "$built/timewheel.exe" "$run/"
passes timewheel --address 'C:/заказы.db' put "order-$$" 'payload' --in 1h
passes timewheel --address 'C:\заказы.db' backup 'копия.db'
passes timewheel --address 'копия.db' export --output 'export.jsonl'
grep -q "order-$$" "$run/export.jsonl"
passes timewheel --address 'копия.db' check
rm "$WINEPREFIX"/drive_c/заказы.db*
