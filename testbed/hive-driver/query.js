// node query.js OPTIONS SQL...: prints the rows of each statement as one line of JSON.
const hive = require("hive-driver");

async function main({ port, http, ca, username, password }, statements) {
  const { TCLIService, TCLIService_types: types } = hive.thrift;
  const login = { username, password };
  const client = new hive.HiveClient(TCLIService, types);
  const utils = new hive.HiveUtils(types);
  if (http) {
    const options = { path: "/cliservice", https: Boolean(ca), ca, nodeOptions: { rejectUnauthorized: true } };
    await client.connect({ host: "localhost", port, options }, new hive.connections.HttpConnection(), new hive.auth.PlainHttpAuthentication(login));
  } else {
    const auth = password ? new hive.auth.PlainTcpAuthentication(login) : new hive.auth.NoSaslAuthentication();
    await client.connect({ host: "localhost", port, options: { ssl: Boolean(ca), ca } }, new hive.connections.TcpConnection(), auth);
  }
  const session = await client.openSession({ client_protocol: types.TProtocolVersion.HIVE_CLI_SERVICE_PROTOCOL_V10, username });
  for (const sql of statements) {
    const operation = await session.executeStatement(sql, { runAsync: true });
    await utils.waitUntilReady(operation, false);
    await utils.fetchAll(operation);
    console.log(JSON.stringify(utils.getResult(operation).getValue()));
    await operation.close();
  }
  await session.close();
  process.exit(0);
}

main(JSON.parse(process.argv[2]), process.argv.slice(3));
