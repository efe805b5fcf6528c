package command

func listCommands() []Definition { return nil }
