<?xml version="1.0" encoding="UTF-8"?>
<!-- The class path of a HiveServer2 that runs in one process, with an embedded metastore and local execution. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>seam.testbed</groupId>
  <artifactId>hive</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties>
    <hive.version>4.0.1</hive.version>
    <hadoop.version>3.3.6</hadoop.version>
  </properties>
  <dependencyManagement>
    <dependencies>
      <!-- A shaded second copy of Hadoop, which would hide the one below. -->
      <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-client-api</artifactId><version>${hadoop.version}</version><scope>provided</scope></dependency>
    </dependencies>
  </dependencyManagement>
  <dependencies>
    <dependency><groupId>org.apache.hive</groupId><artifactId>hive-exec</artifactId><version>${hive.version}</version></dependency>
    <dependency>
      <groupId>org.apache.hive</groupId><artifactId>hive-service</artifactId><version>${hive.version}</version>
      <!-- SAML logins and the LLAP daemon are not used, and need artifacts that Maven Central lacks. -->
      <exclusions>
        <exclusion><groupId>org.pac4j</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.hive</groupId><artifactId>hive-llap-server</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency><groupId>org.apache.hive</groupId><artifactId>hive-standalone-metastore-server</artifactId><version>${hive.version}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-common</artifactId><version>${hadoop.version}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-hdfs-client</artifactId><version>${hadoop.version}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-hdfs</artifactId><version>${hadoop.version}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-mapreduce-client-core</artifactId><version>${hadoop.version}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-mapreduce-client-common</artifactId><version>${hadoop.version}</version></dependency>
    <dependency><groupId>org.antlr</groupId><artifactId>antlr-runtime</artifactId><version>3.5.2</version></dependency>
    <dependency><groupId>org.apache.tez</groupId><artifactId>tez-dag</artifactId><version>0.10.4</version></dependency>
    <dependency><groupId>org.apache.tez</groupId><artifactId>tez-mapreduce</artifactId><version>0.10.4</version></dependency>
  </dependencies>
</project>
