-- Returns waiting, due, claimed, dead, and the time until the first can be claimed.
local due, lapsed = redis.call('ZCOUNT', sets.u, '-inf', now), redis.call('ZCOUNT', sets.c, '-inf', now)
return {
  redis.call('ZCARD', sets.u) - due,
  due + lapsed,
  redis.call('ZCARD', sets.c) - lapsed,
  redis.call('ZCARD', sets.d),
  earliest() - now,
}
