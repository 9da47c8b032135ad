-- A replica would answer from its old copy. This write changes nothing, and only a replica's refusal counts.
local refusal = redis.pcall('DEL', KEYS[7])
if type(refusal) == 'table' and string.find(refusal.err, 'READONLY', 1, true) then return refusal end
