# shellcheck shell=bash
# Spark's own package, for hosts that have the Java of --hdfs. A test starts its daemons.

SPARK_SOURCE=pyspark==3.5.10
SPARK_PATH=/opt/spark

spark_image() { cached pyspark "$SPARK_SOURCE $(declare -f build_spark)" build_spark; }

build_spark() {
    /usr/bin/python3 -m pip install --no-cache-dir --progress-bar off --no-compile --no-deps --use-pep517 \
        --target "$1/packages" "$SPARK_SOURCE"
    mv "$1"/packages/pyspark/{bin,jars,python} "$1/"
    rm -r "$1/packages"
    touch "$1/RELEASE"
    chmod -R a+rX "$1"
    chmod a+x "$1"/bin/*
}
