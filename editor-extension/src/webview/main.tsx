// The webview's entry point.
import { render } from "preact";
import { App } from "./App";
import { connect } from "./bridge";

render(<App />, document.body);
connect();
