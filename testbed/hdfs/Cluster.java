import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;

/** Runs HDFS with a standby and an active NameNode, and writes their ports to "ports". Takes settings as key=value. */
public class Cluster {
  public static void main(String[] arguments) throws Exception {
    Configuration settings = new Configuration();
    settings.setInt("fs.trash.interval", 60);
    settings.setInt("dfs.ls.limit", 5); // So that every larger listing comes in pages.
    settings.setBoolean("dfs.namenode.edits.noeditlogchannelflush", true);
    for (String user : new String[] {System.getProperty("user.name"), "seam"}) {
      settings.set("hadoop.proxyuser." + user + ".hosts", "*");
      settings.set("hadoop.proxyuser." + user + ".groups", "*");
    }
    for (String setting : arguments) {
      settings.set(setting.split("=")[0], setting.split("=")[1]);
    }
    MiniDFSCluster cluster =
        new MiniDFSCluster.Builder(settings, new File("data").getAbsoluteFile())
            .nnTopology(MiniDFSNNTopology.simpleHATopology())
            .numDataNodes(1)
            .build();
    cluster.transitionToActive(1);
    cluster.waitActive();
    String ports =
        cluster.getNameNodePort(1)
            + " " + cluster.getNameNode(0).getHttpAddress().getPort()
            + " " + cluster.getNameNode(1).getHttpAddress().getPort();
    Files.move(Files.writeString(Path.of("ports.new"), ports), Path.of("ports"));
    Thread.currentThread().join();
  }
}
