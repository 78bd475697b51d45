# shellcheck shell=bash
# A real HDFS on the hub: one NameNode and one DataNode. Hosts get its client, `hdfs`.

# Debian has no Hadoop. Spark's own package has 2.7.3, with HDFS's servers; later ones have only the client.
HADOOP_SOURCE=pyspark==2.4.8
# Debian 11's Java runs on the hosts too. WebHDFS needs Jersey 1, and Spark has Jersey 2.
HADOOP_PACKAGES=(openjdk-11-jre-headless libjersey1-{core,server,servlet}-java libjsr311-api-java libasm-java)
HADOOP_PATH=/opt/hadoop

hadoop_image() {
    local debs spark
    debs=$(cached java "${HADOOP_PACKAGES[*]} $(declare -f download_java)" download_java)
    spark=$(cached spark "$HADOOP_SOURCE $(declare -f download_spark)" download_spark)
    cached hadoop "$debs $spark $HUB $(declare -f build_hadoop configure_hadoop)" build_hadoop "$debs" "$spark"
}

download_java() {
    local package
    download_debs bullseye "$1" "${HADOOP_PACKAGES[@]}"
    for package in "${HADOOP_PACKAGES[@]}"; do dpkg -x "$1/$package"_*.deb "$1"; done
    rm "$1"/*.deb
}

# pip runs setup.py, which fails with the pypandoc that an isolated build would bring.
download_spark() {
    /usr/bin/python3 -m pip download --no-cache-dir --progress-bar off --no-deps --use-pep517 --no-build-isolation \
        --dest "$1" "$HADOOP_SOURCE"
    tar -xzf "$1"/pyspark-*.tar.gz -C "$1" --strip-components 3 --no-same-owner --wildcards '*/jars/*'
    rm "$1"/pyspark-*.tar.gz
}

build_hadoop() (
    cd "$1" || exit
    mkdir -p jars bin etc/webapps/{hdfs,datanode,static}
    cp -al "$2/usr/lib/jvm/java-11-openjdk-amd64" java
    # Java's settings are links into /etc.
    while read -r link; do
        target=$2$(readlink "$link")
        rm "$link"
        if [[ -f $target ]]; then cp "$target" "$link"; fi
    done < <(find java -lname '/*')
    java/bin/java -Xshare:dump
    cp "$2"/usr/share/java/{jersey1-{core,server,servlet},jsr311-api,asm}.jar jars/
    cp "$3"/{hadoop-[ach],commons-,guava,gson,htrace,jackson-{core,mapper}-asl,jetty-,log4j,slf4j,protobuf}*.jar \
        "$3"/{netty-all,javax.servlet,httpc,jaxb,activation,xmlenc,xercesImpl,avro-1}*.jar jars/
    chmod -R a+rX jars
    configure_hadoop
)

configure_hadoop() {
    local setting settings=(
        "fs.defaultFS=hdfs://$HUB:8020" "dfs.namenode.http-address=$HUB:9870" "dfs.datanode.hostname=$HUB"
        hadoop.tmp.dir=/run/lab/hdfs dfs.replication=1 dfs.blocksize=8m dfs.heartbeat.interval=1
        dfs.namenode.safemode.extension=0 dfs.client.retry.window.base=100
    )
    {
        echo '<configuration>'
        for setting in "${settings[@]}"; do
            echo "<property><name>${setting%%=*}</name><value>${setting#*=}</value></property>"
        done
        echo '</configuration>'
    } | tee etc/core-site.xml >etc/hdfs-site.xml
    # shellcheck disable=SC2016 # log4j's own variable
    printf 'log4j.%s\n' 'rootLogger=${level},out' appender.out=org.apache.log4j.ConsoleAppender \
        appender.out.target=System.err appender.out.layout=org.apache.log4j.SimpleLayout >etc/log4j.properties
    # Spark has the classes behind Hadoop's `hdfs` script, but not the script.
    install /dev/stdin bin/hdfs <<'SCRIPT'
#!/bin/sh
home=$(dirname "$(readlink -f "$0")")/..
case $1 in
    dfs) class=fs.FsShell level=ERROR ;;
    namenode) class=hdfs.server.namenode.NameNode level=INFO ;;
    datanode) class=hdfs.server.datanode.DataNode level=INFO ;;
    *) echo "usage: hdfs dfs|namenode|datanode ..." >&2 && exit 2 ;;
esac
shift
exec "$home/java/bin/java" -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xverify:none \
    --add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED -Djava.net.preferIPv4Stack=true \
    -Dlevel=$level -cp "$home/etc:$home/jars/*" "org.apache.hadoop.$class" "$@"
SCRIPT
}

# spawn_hadoop namenode|datanode
spawn_hadoop() { spawn "$1" env LC_ALL=C.UTF-8 "$SELF" run "$LAB/hadoop/bin/hdfs" "$1"; }

# webhdfs METHOD PATH?QUERY [CURL_ARGUMENT...]
webhdfs() { in_hub curl -fsL --noproxy '*' -o /dev/null -X "$1" "http://$HUB:9870/webhdfs/v1$2&user.name=root" "${@:3}"; }

start_hdfs() {
    ln -s "$(hadoop_image)" "$LAB/hadoop"
    "$SELF" run "$LAB/hadoop/bin/hdfs" namenode -format &>"$LAB/log/format.log" ||
        die "cannot format HDFS: $(tail -n 20 "$LAB/log/format.log")"
    spawn_hadoop namenode
    wait_for namenode webhdfs PUT '/user/ubuntu?op=MKDIRS'
    webhdfs PUT '/user/ubuntu?op=SETOWNER&owner=ubuntu'
    start_datanode
}

start_datanode() {
    spawn_hadoop datanode
    wait_for datanode webhdfs PUT '/ready?op=CREATE&overwrite=true' --data-binary ready
}

cmd_datanode() {
    load_settings
    [[ -e $LAB/hadoop ]] || die "this lab has no HDFS"
    case ${1:-} in
        kill) stop datanode ;;
        start)
            live_pid datanode >/dev/null && die "the DataNode is up"
            start_datanode
            ;;
        *) die "datanode takes kill or start" ;;
    esac
}
