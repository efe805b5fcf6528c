export CGO_ENABLED := 0
export GOFLAGS += -trimpath
# Property tests draw the same cases every time, unless given another seed.
export RAPID_SEED ?= 1

PREFIX ?= /usr/local
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

.PHONY: run cluster shards build install dist test soak bench bench-scale

run: build
	bin/rankd --http-addr 127.0.0.1:8379 $(ARGS)

# Three nodes, for clients on ports 6379 to 6381 and browsers on 8379 to 8381. Ctrl-C stops them all.
cluster: build
	@pids=; for i in 1 2 3; do \
		bin/rankd --node-id n$$i --port $$((6378 + i)) --dir rankd-cluster/n$$i --raft-addr 127.0.0.1:700$$i \
			--http-addr 127.0.0.1:$$((8378 + i)) \
			--peers n1=127.0.0.1:7001,n2=127.0.0.1:7002,n3=127.0.0.1:7003 $(ARGS) & pids="$$pids $$!"; \
	done; trap : INT; trap 'kill $$pids' TERM; wait; wait

# Three groups of one node, for clients on ports 6379 to 6381, cluster clients on 7379 to 7381 and browsers on 8379 to 8381. Ctrl-C stops them all.
shards: build
	@pids=; trap : INT; trap 'kill $$pids' TERM; \
	start() { i=$$1; shift; bin/rankd --port $$((6378 + i)) --cluster-port $$((7378 + i)) --dir rankd-shards/g$$i --raft-addr 127.0.0.1:700$$i \
		--peers n1=127.0.0.1:700$$i --http-addr 127.0.0.1:$$((8378 + i)) "$$@" $(ARGS) & pids="$$pids $$!"; }; \
	retry() { until bin/rankd cluster "$$@" > /dev/null 2>&1; do \
		if ! kill -0 $$pids 2> /dev/null || ! sleep 0.2; then kill $$pids 2> /dev/null; wait; exit 1; fi; done; }; \
	test -e rankd-shards/spread && is_new= || is_new=yes; \
	start 1; test -z "$$is_new" || retry enable-sharding; \
	for i in 2 3; do start $$i --group g$$i --meet 127.0.0.1:7001; done; \
	for i in 1 2 3; do retry verify --group g$$i; done; \
	test -z "$$is_new" || { bin/rankd cluster rebalance && touch rankd-shards/spread; }; \
	bin/rankd cluster status; wait; wait

build:
	go build -o bin/rankd ./cmd/rankd

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install bin/rankd "$(DESTDIR)$(PREFIX)/bin"

dist: build
	rm -rf dist
	set -e; version=$$(bin/rankd --version | awk '{ print $$NF }'); for platform in $(PLATFORMS); do \
		name=rankd-$$version-$$platform; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -ldflags=-s -o dist/$$name/rankd ./cmd/rankd; \
		cp -R LICENSE README.md docs cmd/rankd/rankd.service cmd/rankd/deploy dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz > SHA256SUMS

# The end-to-end tests spend much of their time waiting for elections, so more of them run at once than there are cores.
test:
	go test -parallel $$(($$(getconf _NPROCESSORS_ONLN) + 1)) ./...

soak:
	go test ./engine/handover -run Simulated -timeout 2h -simulations 20000 -v
	go test ./cmd/rankd/e2e -run 'Histories' -timeout 2h -faults 400 -fault-seed $(RAPID_SEED) -v
	go test ./cmd/rankd/e2e -run 'MovesAreLinearizable|OutrunTheCopy' -timeout 2h -move-rounds 4 -fault-seed $(RAPID_SEED) -v
	go test ./cmd/rankd/e2e -run 'SpreadBoardsUnderFaults|SpreadChangesSurviveCrashes' -timeout 2h -spread-rounds 20 -fault-seed $(RAPID_SEED) -v

bench: build
	go run ./bench --rankd bin/rankd $(ARGS)

bench-scale: build
	go run ./bench --rankd bin/rankd --suites scale,integers,churn,parts-scale $(ARGS)
