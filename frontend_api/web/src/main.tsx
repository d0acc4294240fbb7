import "./styles.css";
import { render } from "preact";
import { App } from "./shell/App";
import { registerServiceWorker } from "./shell/serviceWorker";

render(<App />, document.getElementById("app")!);
addEventListener("load", registerServiceWorker);
