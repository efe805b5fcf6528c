package tool

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rights"
)

func hasNamedUser(options *redis.Options) bool {
	return options.Username != "" && options.Username != "default"
}

// noteUsers says that a source's users stay behind, unless the source shows that it has only the default one.
func noteUsers(ctx context.Context, source redis.Options) {
	if hasNamedUser(&source) || mayHaveUsers(ctx, source) {
		fmt.Println("The source's users are not copied. List them there with ACL LIST, and create them here with ACL SETUSER.")
	}
}

func mayHaveUsers(ctx context.Context, source redis.Options) bool {
	client, err := dial(ctx, &source)
	if err != nil {
		return false // The import itself reports a source that it cannot reach.
	}
	defer func() { _ = client.Close() }() // Nothing was written.
	defer closeOnSignal(ctx, client)()
	names, err := client.Do(ctx, "ACL", "USERS").StringSlice()
	return len(names) > 1 || rights.IsRefusal(err)
}

// requireStaging fails unless the user may give a staging key its deadline, take that away, and delete the key.
// These commands share a pipeline with others that would run without them.
func requireStaging(ctx context.Context, client *redis.Client) error {
	key := newStagingKey("")
	return rights.Require(ctx, client, []string{"EXPIRE", key, "1"}, []string{"PEXPIREAT", key, "1"}, []string{"PERSIST", key}, []string{"DEL", key})
}

// requireTransactions fails unless the user may run MULTI and EXEC. After a refused MULTI the writes would apply one by one.
func requireTransactions(ctx context.Context, client *redis.Client) error {
	return rights.Require(ctx, client, []string{"MULTI"}, []string{"EXEC"})
}
