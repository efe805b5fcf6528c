package command

func streamCommands() []Definition { return nil }
