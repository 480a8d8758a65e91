"""Routes are found with their whole paths, and what cannot be resolved is named and never guessed."""

import re

import pytest

from tests.support.repositories import TECH, written


def found(files):
    report, readings = written(files)
    assert not [reading.problem for reading in readings.values() if reading.problem]
    text = report.sections[f"{TECH}#services-endpoints"].get("shop", "")
    return set(re.findall(r"(?m)^- `([A-Z]+ /[^`]*)`", text)), set(report.unclear)


FASTAPI = {
    "api/app/main.py": """
from fastapi import FastAPI
from app.config import settings
from . import routes, legacy
type Id = int
def create[T]():
    app = FastAPI()
    for module in (routes.users, routes.items):
        app.include_router(module.router, prefix=f"{settings.PREFIX}/v1")
    app.include_router(legacy.router, prefix=compute())
    admin = FastAPI()
    @admin.get("/stats")
    def stats(): return f"{x["a"]}"
    app.mount("/admin", admin)
    return app
""",
    "api/app/config.py": 'class Settings(BaseSettings):\n    PREFIX: str = "/api"\n'
    '    KEY = "hunter2"\nsettings = Settings()',
    "api/app/routes/__init__.py": "from . import users, items",
    "api/app/routes/users.py": """
from fastapi import APIRouter
router = APIRouter(prefix="/users")
@router.get("/{id}")
def one(): requests.get("/not/a/route")
@router.api_route("", methods=["POST", "PUT"])
def save(): ...
""",
    "api/app/routes/base.py": "from fastapi import APIRouter\nclass UserRouter(APIRouter): ...",
    "api/app/routes/items.py": 'from .base import UserRouter\nrouter = UserRouter(prefix="/items")\n'
    '@router.delete("/")\ndef f(): ...',
    "api/app/legacy.py": 'from fastapi import APIRouter\nrouter = APIRouter()\n@router.get("/old")\ndef f(): ...',
}
FLASK = {
    "site/__init__.py": """
from flask import Flask
from site.auth import bp
def wire(application):
    application.register_blueprint(bp, url_prefix="/account")
def create_app():
    app = Flask(__name__)
    wire(app)
""",
    "site/auth/__init__.py": 'from flask import Blueprint\nbp = Blueprint("auth", __name__, url_prefix="/auth")',
    "site/auth/views.py": """
from site.auth import bp
@bp.route("/login", methods=["GET", "POST"])
def login(): ...
class Keys(MethodView):
    def delete(self): ...
bp.add_url_rule("/keys/<int:id>", view_func=Keys.as_view("keys"))
""",
}
DJANGO = {
    "proj/settings.py": 'ROOT_URLCONF = "proj.urls"',
    "proj/urls.py": """
from django.urls import include, path, re_path
from blog import urls as blog
folder = ""
if SITE_PATH:
    folder = f"{SITE_PATH.lstrip('/')}/"
urlpatterns = [path(f"{folder}api/", include("shop.urls"))]
urlpatterns += [path("blog/", include(blog)), path("admin/", admin.site.urls)]
urlpatterns += [re_path(r"^old/(?P<pk>\\d+)/$", view)]
""",
    "blog/urls.py": 'from django.urls import path\nurlpatterns = [path("<slug:slug>/", views.Post.as_view())]',
    "shop/urls.py": """
from rest_framework.routers import DefaultRouter
from .views import Orders
router = DefaultRouter()
router.register("orders", Orders)
urlpatterns = router.urls
""",
    "shop/views.py": """
from rest_framework.decorators import action
class Orders(viewsets.ReadOnlyModelViewSet):
    lookup_field = "number"
    @action(detail=True, methods=["post"])
    def pay(self): ...
""",
}
EXPRESS = {
    "server.js": """
const express = require("express"), { V1 } = require("./config"), auth = require("./auth");
const app = express();
app.get("port");
app.use(V1, auth, require("./routes"));
app.use(pick(), require("./routes/open"));
app.use(process.env.PREFIX, require("./routes/lost"));
require("./routes/health")(app);
axios.get("/elsewhere", options);
""",
    "config.js": 'module.exports = { V1: "/v1", secret: "hunter2" };',
    "routes/index.ts": """
import { Router } from "express";
import { users } from "@/routes/users";
const router = Router();
[{ path: "/users", route: users }].forEach((each) => router.use(each.path, each.route));
export default router;
""",
    "routes/users.ts": """
import express from "express";
export const users = express.Router();
users.route("/:id").get(show).delete(guard, remove);
users.post("/", create);
""",
    "routes/open.js": 'module.exports = require("express").Router().get("/open", f);',
    "routes/lost.js": 'module.exports = require("express").Router().get("/lost", f);',
    "routes/health.js": 'module.exports = function (app) { app.get("/health", (req, res) => res.end()); };',
}
NEXT = {
    "web/package.json": '{"dependencies": {"next": "16"}}',
    "web/next.config.js": 'module.exports = { basePath: "/shop" };',
    "web/src/app/(store)/items/[id]/page.tsx": "export default function Page() { return <p />; }",
    "web/src/app/api/examples/route.ts": "export async function GET() {}\nexport { save as POST };\nfunction PUT() {}",
    "web/src/app/_parts/page.tsx": "",
    "web/src/app/layout.tsx": "",
    "web/pages/api/ping.js": "",
    "web/pages/_app.js": "",
    "other/package.json": '{"dependencies": {"react": "19"}}',
    "other/src/pages/Home.tsx": "",
}
RAILS = {
    "config/application.rb": "class Application\n  config.api_only = true\nend",
    "config/routes.rb": """
Rails.application.routes.draw do
  root "home#index"
  concern(:flagged) { resource :flag, only: :create }
  namespace :api do
    resources :posts, except: %i[update destroy], concerns: :flagged do
      resources :comments, only: [:index, :show], shallow: true
      get :search, on: :collection
      member { post :publish }
    end
    draw :admin
  end
  match "/ping" => "health#show", via: [:get, :head]
  get "/#{SLUG}", to: "pages#show"
  devise_for :users
end
""",
    "config/routes/admin.rb": 'scope "admin" do\n  delete "cache", to: "cache#clear"\nend',
}
GIN = {
    "cmd/main.go": """package main
import ("github.com/gin-gonic/gin"; "acme.io/shop/internal/users")
func main() {
    r := gin.Default()
    g := r.Group(users.Base)
    users.NewHandler().Register(g.Group("/users").Use(auth))
    g = r.Group("/v2")
    g.GET("/ping", ping)
    r.Group(prefix()).GET("/lost", lost)
}""",
    "internal/users/handler.go": """package users
import "github.com/gin-gonic/gin"
const Base = "/v1"
type Handler struct{}
func NewHandler() *Handler { return &Handler{} }
func (h *Handler) Register(g gin.IRoutes) { g.POST("", h.Create); more(g) }
""",
    "internal/users/more.go": """package users
import "github.com/gin-gonic/gin"
func more(g gin.IRoutes) { g.DELETE("/:id", remove) }
func unused(g *gin.RouterGroup) { g.GET("/never", f) }
""",
}
JAVA = "svc/src/main/java/org/acme/samples"
SPRING = {
    "svc/src/main/resources/application.yml": "server:\n  servlet:\n    context-path: /svc\napi.prefix: /api\n",
    f"{JAVA}/Paths.java": 'class Paths { static final String PETS = "/pets"; }',
    f"{JAVA}/PetApi.java": 'interface PetApi { @DeleteMapping("/{id}") void remove(); }',
    f"{JAVA}/Pets.java": """
@RestController @RequestMapping("${api.prefix}" + Paths.PETS)
class Pets implements PetApi {
  @GetMapping List<Pet> all() {}
  @RequestMapping(path = {"/a", "b"}, method = RequestMethod.POST) void save() {}
  @GetMapping(Elsewhere.PATH) void lost() {}
}""",
    f"{JAVA}/Vets.java": '@FeignClient("vets") interface Vets { @GetMapping("/vets") List<Vet> all(); }',
}


@pytest.mark.parametrize(
    ("files", "routes", "unclear"),
    [
        (
            FASTAPI,
            "GET /api/v1/users/{id}, POST /api/v1/users, PUT /api/v1/users, DELETE /api/v1/items/, GET /admin/stats",
            {"api/app/main.py", "api/app/legacy.py"},
        ),
        (FLASK, "GET /account/login, POST /account/login, DELETE /account/keys/<int:id>", set()),
        (
            DJANGO,
            "ANY /blog/<slug:slug>/, ANY /old/<pk>/, GET /api/orders/, GET /api/orders/<number>/, "
            "POST /api/orders/<number>/pay/",
            {"proj/urls.py"},
        ),
        (
            EXPRESS,
            "GET /v1/users/:id, DELETE /v1/users/:id, POST /v1/users, GET /open, GET /health",
            {"server.js", "routes/lost.js"},
        ),
        (NEXT, "GET /shop/items/[id], GET /shop/api/examples, POST /shop/api/examples, ANY /shop/api/ping", set()),
        (
            RAILS,
            "GET /, GET /api/posts, POST /api/posts, GET /api/posts/:id, POST /api/posts/:post_id/flag, "
            "GET /api/posts/:post_id/comments, GET /api/comments/:id, GET /api/posts/search, "
            "POST /api/posts/:id/publish, DELETE /api/admin/cache, GET /ping, HEAD /ping",
            {"config/routes.rb"},
        ),
        (GIN, "POST /v1/users, DELETE /v1/users/:id, GET /v2/ping", {"cmd/main.go", "internal/users/more.go"}),
        (
            SPRING,
            "GET /svc/api/pets, POST /svc/api/pets/a, POST /svc/api/pets/b, DELETE /svc/api/pets/{id}",
            {f"{JAVA}/Pets.java"},
        ),
    ],
    ids=["fastapi", "flask", "django", "express", "next", "rails", "gin", "spring"],
)
def test_routes_get_their_prefixes_from_other_files_and_the_rest_is_named(files, routes, unclear):
    assert found(files) == (set(routes.split(", ")), unclear)


def test_no_constant_but_a_path_leaves_its_file():
    _, readings = written(FASTAPI | EXPRESS)
    assert "hunter2" not in "".join(reading.model_dump_json() for reading in readings.values())


def test_what_was_not_understood_is_said_beside_the_routes():
    report, _ = written(RAILS)
    assert report.unclear == {"config/routes.rb": "Not understood: the routes or tables at lines 14, 15"}
    assert "- Not understood, so routes or tables may be missing (`config/routes.rb`" in str(report.sections)


def test_names_and_routers_that_lead_in_a_circle_end():
    files = {
        "a.py": "from fastapi import FastAPI, APIRouter\nfrom b import x\napp = FastAPI()\nr = APIRouter()\n"
        'app.include_router(r)\napp.include_router(x)\n@r.get("/ok")\ndef f(): ...',
        "b/__init__.py": "from a import x",
    }
    assert found(files) == ({"GET /ok"}, {"a.py"})


def test_a_module_named_setup_gives_its_routes():
    module = 'from fastapi import FastAPI\napp = FastAPI()\n@app.get("/docs")\ndef docs(): ...'
    assert found({"app/core/setup.py": module}) == ({"GET /docs"}, set())
