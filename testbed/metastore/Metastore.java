import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Serves Hive's metastore on a port of the loopback interface. Hive's own main class listens on every interface. */
public class Metastore {
  public static void main(String[] arguments) throws Exception {
    var handler = HiveMetaStore.newRetryingHMSHandler("metastore", new HiveConf(), false);
    InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[0]));
    TThreadPoolServer.Args server = new TThreadPoolServer.Args(new TServerSocket(address));
    new TThreadPoolServer(server.processor(new TSetIpAddressProcessor<>(handler))).serve();
  }
}
