# shellcheck shell=bash
# What `setup -e spark=true` downloads. It is too large for the repository and the index that every lab has.

# Java goes to the apt repository /apt-spark, and Spark to the hub's package index.
offer_spark() {
    local image
    image=$(cached offered-spark "$RELEASE $SPARK_SOURCE $(declare -f download_offered_spark)" download_offered_spark)
    ln -s "$image" "$LAB/www/apt-spark"
    mkdir "$LAB/www/simple/pyspark"
    ln -s "$image"/pyspark-*.tar.gz "$LAB/www/simple/pyspark/"
}

download_offered_spark() {
    download_debs "$RELEASE" "$1" default-jre-headless
    index_debs "$1"
    /usr/bin/python3 -m pip download --no-cache-dir --progress-bar off --no-deps --use-pep517 --dest "$1" "$SPARK_SOURCE"
}
