-- Arguments: id, checksum and payload. The message stays as it is in every other way.
local id, payload = ARGV[3], ARGV[5]
prepare_to_write()
local record = redis.call('HGET', records, id)
if not record then return 0 end
record = whole(record, NO_TOKEN)
redis.call('HSET', payloads, id, payload)
redis.call('HSET', records, id, sub(record, 1, CHANGING) .. encode('>I4I4', #payload, ARGV[4]) .. sub(record, RECORD_SIZE + 1))
return 1
