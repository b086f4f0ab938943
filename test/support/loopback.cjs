// Holds a process to loopback: servers bind 127.0.0.1, and no other address is dialled or looked up.
// Tests load it, and hand it to every Node process that they start through NODE_OPTIONS.
const dns = require('node:dns');
const { appendFileSync } = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const net = require('node:net');

const isLoopback = (host) => /^(localhost|127(\.\d+){3}|::1|::ffff:127(\.\d+){3})$/.test(host);
const strays = [];

/** The product turns errors into results, so a stray dial is also recorded, and fails the test afterwards. */
function refuse(host) {
  strays.push(host);
  if (process.env.LOOPBACK_LOG) appendFileSync(process.env.LOOPBACK_LOG, `${host}\n`);
  return Object.assign(new Error(`A test tried to reach ${host}.`), { code: 'ENOTLOOPBACK' });
}

const { connect } = net.Socket.prototype;
net.Socket.prototype.connect = function (...args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  const options =
    typeof first === 'object' ? first : { host: typeof second === 'string' ? second : undefined };
  if (!options.path && net.isIP(options.host ?? '') && !isLoopback(options.host))
    throw refuse(options.host);
  this.on(
    'lookup',
    (error, address) => !error && !isLoopback(address) && this.destroy(refuse(address)),
  );
  return connect.apply(this, args);
};

// No question leaves the machine: a name under .invalid never resolves, and any other is a stray.
function lookupFailure(host) {
  if (isLoopback(host) || net.isIP(host)) return undefined;
  return host.endsWith('.invalid')
    ? Object.assign(new Error(`No ${host}`), { code: 'ENOTFOUND' })
    : refuse(host);
}
const [lookup, lookupPromise] = [dns.lookup, dns.promises.lookup];
dns.lookup = (host, ...rest) => {
  const error = lookupFailure(host);
  return error ? process.nextTick(rest.at(-1), error) : lookup(host, ...rest);
};
dns.promises.lookup = (host, ...rest) => {
  const error = lookupFailure(host);
  return error ? Promise.reject(error) : lookupPromise(host, ...rest);
};

// Passing a host to listen() would make the bind asynchronous, and some servers read address() straight away.
const { _listen2 } = net.Server.prototype;
net.Server.prototype._listen2 = function (address, port, type, ...rest) {
  const everywhere = port >= 0 && (!address || address === '::' || address === '0.0.0.0');
  return _listen2.call(
    this,
    everywhere ? '127.0.0.1' : address,
    port,
    everywhere ? 4 : type,
    ...rest,
  );
};

syncBuiltinESMExports();
module.exports = { strays };
