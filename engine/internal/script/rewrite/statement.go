package rewrite

import (
	"slices"
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// block rewrites statements that have a scope of their own.
func (r *rewriter) block(statements []ast.Stmt) []ast.Stmt {
	defer r.closeScope(len(r.active))
	return r.statements(statements)
}

func (r *rewriter) statements(statements []ast.Stmt) (rewritten []ast.Stmt) {
	for _, statement := range statements {
		rewritten = append(rewritten, r.statement(statement)...)
	}
	return rewritten
}

func (r *rewriter) statement(statement ast.Stmt) []ast.Stmt {
	r.enter(statement)
	defer r.leave()
	var rewritten ast.Stmt
	switch s := statement.(type) {
	case *ast.LocalAssignStmt:
		return r.local(s)
	case *ast.BreakStmt:
		if r.function.loops == 0 {
			r.fail("no loop to break near '<eof>'")
		}
		return []ast.Stmt{noopStatement(), &ast.BreakStmt{}}
	case *ast.AssignStmt:
		rewritten = r.assign(s.Lhs, func() []ast.Expr { return r.list(s.Rhs) })
	case *ast.FuncDefStmt:
		rewritten = r.definition(s)
	case *ast.FuncCallStmt:
		rewritten = &ast.FuncCallStmt{Expr: r.expression(s.Expr)}
	case *ast.ReturnStmt:
		rewritten = at(r.site(s.Line()), &ast.ReturnStmt{Exprs: r.list(s.Exprs)})
	case *ast.DoBlockStmt:
		rewritten = &ast.DoBlockStmt{Stmts: r.block(s.Stmts)}
	case *ast.IfStmt:
		rewritten = &ast.IfStmt{Condition: r.condition(s.Condition), Then: r.block(s.Then), Else: r.block(s.Else)}
	case *ast.WhileStmt:
		condition := r.condition(s.Condition)
		_, body := r.loopBody(nil, s.Stmts)
		rewritten = &ast.WhileStmt{Condition: condition, Stmts: body}
	case *ast.RepeatStmt:
		rewritten = r.repeat(s)
	case *ast.NumberForStmt:
		rewritten = r.numericFor(s)
	case *ast.GenericForStmt:
		rewritten = r.genericFor(s)
	default:
		r.fail("goto and labels are not part of Lua 5.1")
	}
	return []ast.Stmt{rewritten}
}

// noopStatement returns a statement that compiles to one instruction with no effect. It separates
// two jumps, because the library miscompiles a backward jump that lands on another jump, as in "for
// k in f do break end".
func noopStatement() ast.Stmt {
	return &ast.DoBlockStmt{Stmts: []ast.Stmt{&ast.LocalAssignStmt{Names: []string{"spacer"}}}}
}

func (r *rewriter) local(s *ast.LocalAssignStmt) []ast.Stmt {
	// The parser sets the last line only for "local function f". In that form, f is in scope in its
	// own body, which it is not in "local f = function". The library treats the two forms alike, so
	// the rewriter has to tell them apart.
	if s.LastLine() == 0 {
		values := r.list(s.Exprs)
		names, boxing := r.declareAll(s.Names)
		return append([]ast.Stmt{&ast.LocalAssignStmt{Names: names, Exprs: values}}, boxing...)
	}
	names, boxing := r.declareAll(s.Names)
	definition := r.assign([]ast.Expr{identifier(s.Names[0])}, func() []ast.Expr { return r.list(s.Exprs) })
	return slices.Concat([]ast.Stmt{&ast.LocalAssignStmt{Names: names}}, boxing, []ast.Stmt{definition})
}

func (r *rewriter) definition(s *ast.FuncDefStmt) ast.Stmt {
	target, self := s.Name.Func, []string(nil)
	if target == nil {
		key := at(s.Line(), &ast.StringExpr{Value: s.Name.Method})
		target, self = at(s.Line(), &ast.AttrGetExpr{Object: s.Name.Receiver, Key: key}), []string{"self"}
	}
	return r.assign([]ast.Expr{target}, func() []ast.Expr { return []ast.Expr{r.closure(s.Func, self...)} })
}

// assign rewrites an assignment so that it evaluates everything into temporaries before it stores
// anything. The library would compute each value directly into its local variable, which breaks
// statements such as "a, b = b, a".
func (r *rewriter) assign(targets []ast.Expr, rewriteValues func() []ast.Expr) ast.Stmt {
	var steps []ast.Stmt
	toTemporary := func(name string, value ast.Expr) ast.Expr {
		if len(targets) == 1 {
			return value
		}
		steps = append(steps, &ast.LocalAssignStmt{Names: []string{name}, Exprs: []ast.Expr{value}})
		return identifier(name)
	}
	names := make([]string, len(targets))
	stores := make([]func(ast.Expr) ast.Stmt, len(targets))
	for i, target := range targets {
		names[i] = "value" + strconv.Itoa(i)
		stores[i] = r.store(target, names[i], toTemporary)
	}

	values := rewriteValues()
	if len(targets) == 1 {
		_, isVariable := targets[0].(*ast.IdentExpr)
		_, isArithmetic := values[0].(*ast.ArithmeticOpExpr)
		if len(values) == 1 && (!isVariable || isArithmetic) {
			return stores[0](values[0])
		}
		if !isVariable {
			return stores[0](r.callOperator(Identity, 0, values...))
		}
	}
	steps = append(steps, &ast.LocalAssignStmt{Names: names, Exprs: values})
	for i, store := range slices.Backward(stores) {
		steps = append(steps, store(identifier(names[i])))
	}
	return &ast.DoBlockStmt{Stmts: steps}
}

// store returns a function that builds the statement that assigns a value to target. It passes the
// parts of target that must be evaluated first to toTemporary.
func (r *rewriter) store(target ast.Expr, name string, toTemporary func(string, ast.Expr) ast.Expr) func(ast.Expr) ast.Stmt {
	r.enter(target)
	defer r.leave()
	call := func(operator Operator, site int, args ...ast.Expr) func(ast.Expr) ast.Stmt {
		return func(value ast.Expr) ast.Stmt {
			return &ast.FuncCallStmt{Expr: r.callOperator(operator, site, append(args, truncated(value))...)}
		}
	}
	if field, ok := target.(*ast.AttrGetExpr); ok {
		site := r.site(target.Line(), r.describe(field.Object))
		return call(SetIndex, site, toTemporary(name+"object", r.single(field.Object)), toTemporary(name+"key", r.single(field.Key)))
	}
	variableName := target.(*ast.IdentExpr).Value
	v := r.resolve(variableName)
	if v == nil {
		return call(SetGlobal, r.site(target.Line()), r.text(variableName))
	}
	v.assigned = true
	return func(value ast.Expr) ast.Stmt { return assignment(r.storage(v), value) }
}

func (r *rewriter) loopBody(variables []string, statements []ast.Stmt) (names []string, body []ast.Stmt) {
	defer r.closeScope(len(r.active))
	names, body = r.declareAll(variables)
	r.function.loops++
	body = append(body, r.statements(statements)...)
	r.function.loops--
	return names, body
}

// repeat rewrites a repeat loop. The variables of the body stay in scope for the condition.
func (r *rewriter) repeat(s *ast.RepeatStmt) ast.Stmt {
	defer r.closeScope(len(r.active))
	r.function.loops++
	body := r.statements(s.Stmts)
	r.function.loops--
	return &ast.RepeatStmt{Stmts: body, Condition: r.condition(s.Condition)}
}

func (r *rewriter) numericFor(s *ast.NumberForStmt) ast.Stmt {
	// Lua accepts a string as a bound, as in "for i = 1, ARGV[1]".
	bound := func(value ast.Expr, role string) ast.Expr {
		if _, ok := value.(*ast.NumberExpr); ok {
			return r.single(value)
		}
		return r.callOperator(ForNumber, r.site(s.Line()), r.single(value), r.text(role))
	}
	loop := &ast.NumberForStmt{Init: bound(s.Init, "initial value"), Limit: bound(s.Limit, "limit")}
	if s.Step != nil {
		loop.Step = bound(s.Step, "step")
	}
	names, body := r.loopBody([]string{s.Name}, s.Stmts)
	loop.Name, loop.Stmts = names[0], body
	return loop
}

func (r *rewriter) genericFor(s *ast.GenericForStmt) ast.Stmt {
	// The library fills all three control registers only if the values come from a call. In "for k
	// in next, t", the third register would keep whatever it last held.
	controls := r.callOperator(Identity, r.site(s.Line()), r.list(s.Exprs)...)
	controls.AdjustRet = false
	names, body := r.loopBody(s.Names, s.Stmts)
	return at(r.site(s.Line()), &ast.GenericForStmt{Names: names, Exprs: []ast.Expr{controls}, Stmts: body})
}
