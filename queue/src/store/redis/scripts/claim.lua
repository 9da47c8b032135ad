-- Arguments: limit, max_bytes, the lease as a delay, token, and the most lapsed claims to move.
-- Returns the end of the lease and the messages, or nil if it must be called again.
local limit, max_bytes, lapses, token = ARGV[3], tonumber(ARGV[4]), due_time(ARGV[5]), ARGV[6]

-- Lapsed claims go back to their places, and keep their tokens until they are delivered again.
local lapsed = ids_of(redis.call('ZRANGEBYSCORE', sets.c, '-inf', now, 'LIMIT', 0, ARGV[7]))
local changes = {}
for i, record in ipairs(call_with('HMGET', records, lapsed)) do
  if not record then return damaged() end
  local _, _, due = struct.unpack(RECORD, record)
  changes[i] = {lapsed[i], record, 'u' .. record:sub(2), math.min(due, now)}
end
save(changes)
if #lapsed == tonumber(ARGV[7]) then return nil end

local messages = fetch(redis.call('ZRANGEBYSCORE', sets.u, '-inf', now, 'LIMIT', 0, limit), max_bytes)
if not messages then return damaged() end
changes = {}
for i, message in ipairs(messages) do
  local _, number, due, attempts = struct.unpack(RECORD, message[2])
  local claimed = struct.pack(RECORD, 'c', number, due, attempts + 1, token)
  changes[i] = {message[1], message[2], claimed, lapses}
  message[2] = claimed
end
save(changes)
return {lapses, messages}
