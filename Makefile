export CGO_ENABLED := 0
# Property tests draw the same cases every time, unless given another seed.
export RAPID_SEED ?= 1

.PHONY: run cluster build test soak bench bench-scale

run: build
	bin/rankd $(ARGS)

# Three nodes, for clients on ports 6379 to 6381. Ctrl-C stops them all.
cluster: build
	@pids=; for i in 1 2 3; do \
		bin/rankd --node-id n$$i --port $$((6378 + i)) --dir rankd-cluster/n$$i --raft-addr 127.0.0.1:700$$i \
			--peers n1=127.0.0.1:7001,n2=127.0.0.1:7002,n3=127.0.0.1:7003 $(ARGS) & pids="$$pids $$!"; \
	done; trap : INT; trap 'kill $$pids' TERM; wait; wait

build:
	go build -o bin/rankd ./cmd/rankd

test:
	go test ./...

soak:
	go test ./cmd/rankd -run 'Histories' -timeout 2h -faults 400 -fault-seed $(RAPID_SEED) -v

bench: build
	go run ./bench --rankd bin/rankd $(ARGS)

bench-scale: build
	go run ./bench --rankd bin/rankd --suites scale $(ARGS)
