-- Arguments: the cursor, which is 0 at the start, and about how many ids are wanted.
-- Returns the next cursor, which is 0 at the end, and the ids.
local scan, ids = redis.call('HSCAN', records, ARGV[3], 'COUNT', ARGV[4]), {}
for i = 1, #scan[2] / 2 do ids[i] = scan[2][2 * i - 1] end
return {scan[1], ids}
