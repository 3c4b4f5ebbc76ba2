#!/usr/bin/env bash
# Installs the programs that the real-server tests run when no Docker engine answers.
# What is already there is left alone, so running it again is quick.
#
# Usage: install-servers.sh [NAME...]      (default: debian, tools, kafka, elasticsearch-8, and $ALOGD_TEST_SEARCH or opensearch-3)
set -euo pipefail
umask 022 # OpenSearch refuses root and runs as nobody, who must be able to read all of this

dir=${ALOGD_TEST_SERVERS:-/var/tmp/alogd-servers}
debian_packages=(nginx redis-server wrk kcat chromium rsyslog rsyslog-elasticsearch goaccess logrotate systemd curl procps strace)
kafka_version=4.4.0

fail() {
	echo "install-servers: $*" >&2
	exit 1
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# apt_install PACKAGE... installs those that are missing.
apt_install() {
	command -v apt-get >/dev/null || fail "this is not Debian; install these with your package manager: $*"
	local package missing=()
	for package in "$@"; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# conda_install PREFIX ARGUMENT...
conda_install() {
	command -v micromamba >/dev/null || fail "micromamba is not on PATH; install it, or start a Docker engine instead"
	micromamba create --yes --quiet --override-channels --channel conda-forge --always-copy --prefix "$@"
}

maven() {
	command -v mvn >/dev/null || apt_install maven
	mvn --batch-mode --quiet "$@"
}

# once NAME COMMAND... runs COMMAND with the folder $dir/NAME as its first argument, unless it has
# succeeded before. The tests look for the same marker, so a half-finished folder is never used.
once() {
	local target=$dir/$1
	[[ -e $target/.installed ]] && return
	echo "installing $target"
	rm -rf "$target"
	"$2" "$target" "${@:3}"
	touch "$target/.installed"
}

# Java 21 is the one release that every server below supports.
need_jdk() { once jdk conda_install openjdk=21; }

install_kafka() {
	mkdir -p "$1"
	cat >"$1/pom.xml" <<-POM
		<project>
		  <modelVersion>4.0.0</modelVersion>
		  <groupId>alogd</groupId><artifactId>test-broker</artifactId><version>1</version>
		  <dependencies>
		    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>$kafka_version</version></dependency>
		    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
		  </dependencies>
		</project>
	POM
	maven --file "$1/pom.xml" dependency:copy-dependencies -DoutputDirectory="$1/libs"
}

# Unpacked, since installing Debian 12's package would start a server. Later releases have promtool by itself.
install_promtool() {
	mkdir -p "$1/bin"
	as_root apt-get update -qq
	(cd "$1" && { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; })
	dpkg-deb --fsys-tarfile "$1"/*.deb | tar -x -C "$1/bin" --strip-components 3 ./usr/bin/promtool
	rm "$1"/*.deb
}

install_opensearch() {
	conda_install "$1" --no-deps "opensearch=$2"
	ln -s libexec/opensearch "$1/home"
	mkdir -p "$1/home/plugins" "$1/home/logs"
}

# Elasticsearch's own distribution for integration tests: the real server with few of its modules.
install_elasticsearch() {
	command -v unzip >/dev/null || apt_install unzip
	mkdir -p "$1"
	(cd "$1" && maven dependency:copy -DoutputDirectory="$1" \
		-Dartifact="org.elasticsearch.distribution.integ-test-zip:elasticsearch:$2:zip")
	unzip -q "$1/elasticsearch-$2.zip" -d "$1"
	rm "$1/elasticsearch-$2.zip"
	mv "$1/elasticsearch-$2" "$1/home"
	chmod -R a+rX "$1"
}

(($#)) || set -- debian tools kafka elasticsearch-8 "${ALOGD_TEST_SEARCH:-opensearch-3}"
mkdir -p "$dir"
[[ -O $dir ]] || fail "$dir belongs to another user; set ALOGD_TEST_SERVERS to a folder of your own"
for name in "$@"; do
	case $name in
	debian) apt_install "${debian_packages[@]}" ;;
	tools) once docker-compose conda_install docker-compose=5.5.1; once promtool install_promtool ;;
	kafka) need_jdk; once kafka install_kafka ;;
	opensearch-3) need_jdk; once "$name" install_opensearch 3.5.0 ;;
	opensearch-2) need_jdk; once "$name" install_opensearch 2.19.1 ;;
	elasticsearch-7) need_jdk; once "$name" install_elasticsearch 7.17.28 ;;
	elasticsearch-8) need_jdk; once "$name" install_elasticsearch 8.19.4 ;;
	elasticsearch-9) need_jdk; once "$name" install_elasticsearch 9.1.4 ;;
	*) fail "unknown server $name; choose from debian, tools, kafka, opensearch-2, -3, elasticsearch-7, -8, -9" ;;
	esac
done
