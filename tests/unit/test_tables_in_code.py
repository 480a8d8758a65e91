"""The tables that migrations and models stand for, with no server."""

from commonbrain.analysis.rules.readings import TABLES
from commonbrain.analysis.scanning import readers
from commonbrain.core.notes.rules import markdown
from tests.support.repositories import written


def tables(files):
    """Each table's rows, as `name type nullable default notes`."""
    made, readings = written(files)
    assert not any(each.problem for each in readings.values())
    rows = {name: markdown.table_rows(text)[1:] for name, text in made.sections[TABLES].items()}
    return {name: [" ".join(filter(None, row)) for row in own] for name, own in rows.items()}


def test_migrations_are_replayed_in_order_and_never_undone():
    files = {
        "db/V1__init.sql": """CREATE TABLE Org (id bigserial PRIMARY KEY); CREATE TABLE tmp (a int);
            CREATE FUNCTION f() RETURNS void AS $$ BEGIN DROP TABLE org; END $$ LANGUAGE plpgsql;
            CREATE TABLE public."User" (id int, mail text UNIQUE, old text, org int REFERENCES org,
                PRIMARY KEY (id));""",
        "db/V2__more.sql": """ALTER TABLE "User" ADD age int DEFAULT 0, DROP old, ALTER mail SET NOT NULL;
            ALTER TABLE "User" DROP CONSTRAINT "User_mail_key"; ALTER TABLE org OWNER TO app; DROP TABLE tmp;
            DO $$ BEGIN IF true THEN ALTER TABLE org RENAME TO team; END IF; END $$;
-- +goose Down
            DROP TABLE "User";""",
        "db/V10__last.sql": 'ALTER TABLE "User" RENAME age TO years; ALTER TABLE "User" ALTER years TYPE bigint',
        "db/V11__last.down.sql": "DROP TABLE team;",
        "my/1.sql": "CREATE TABLE `t` (`a` int, KEY i (a)) ENGINE=InnoDB; ALTER TABLE t CHANGE a b char(2) NOT NULL;",
    }
    assert tables(files) == {
        "User": ["id int no primary key", "mail text no", "org int yes references team", "years bigint yes 0"],
        "team": ["id bigserial no primary key"],
        "t": ["b char(2) no"],
    }
    cited = written(files)[0].sections[TABLES]["User"].split("\n")[-1]
    assert cited == "From the code (`db/V1__init.sql`, `db/V10__last.sql` at c0ffee0)"


def test_the_rows_of_a_dump_are_passed_over_and_dated_folders_are_one_history():
    files = {
        "dump.sql": "CREATE TABLE a (name text);\nCOPY public.a (name) FROM stdin;\nO'Brien\n\\.\n"
        "ALTER TABLE ONLY public.a ADD CONSTRAINT a_pkey PRIMARY KEY (name);",
        "db/2026/12/1.sql": "CREATE TABLE b (id int);",
        "db/2027/01/1.sql": "ALTER TABLE b ADD more int;",
    }
    assert tables(files) == {"a": ["name text no primary key"], "b": ["id int yes", "more int yes"]}


def test_sql_that_is_not_followed_is_reported():
    reading = readers.read("1.sql", b"SELECT 1;\nCREATE TABLE copy AS SELECT * FROM users;")
    assert reading.problem == "What it does to tables on line 2 was not followed."


def test_alembic_revisions_are_replayed_in_the_order_that_they_state():
    first = """revision = "z"
down_revision = None
AUDIT = "audit"
def upgrade():
    op.create_table("tmp", sa.Column("a", sa.Integer()))
    op.create_table("looped", sa.Column("a", sa.Integer()))
    op.create_table(AUDIT, sa.Column("id", sa.Integer(), primary_key=True), sa.Column("old", sa.Text()))
    op.create_index(op.f("ix_old"), "audit", ["old"], unique=True)
def downgrade():
    op.drop_table("audit")
"""
    second = """revision: str = "a"
down_revision: str = "z"
def _widen():
    with op.batch_alter_table("audit") as batch:
        batch.drop_index("ix_old")
        batch.alter_column("old", new_column_name="what", nullable=False)
        batch.add_column(sa.Column("who", sa.String(80), sa.ForeignKey("users.id")))
def upgrade():
    _widen()
    op.rename_table("audit", "events")
    op.execute(sa.text("DROP TABLE tmp"))
"""
    third = """revision = "b"
down_revision = ("a", "z")
def upgrade():
    for name in ["looped"]:
        op.drop_table(name)
"""
    assert tables({"db/versions/z.py": first, "db/versions/a.py": second, "db/versions/b.py": third}) == {
        "events": ["id Integer no primary key", "what Text no", "who String(80) yes references users"]
    }


def test_rails_migrations_are_replayed_unless_a_schema_sums_them_up():
    files = {
        "db/migrate/9_start.rb": """class Start < ActiveRecord::Migration[7.1]
          def self.up
            create_table :posts do |t|
              t.string :title, :slug, null: false
              t.references :author, foreign_key: { to_table: :users }
            end
            create_table(:tmp) { |t| t.text :a }
            create_join_table :tags, :posts
          end
          def self.down
            drop_table :posts
          end
        end""",
        "db/migrate/10_more.rb": """class More < ActiveRecord::Migration[7.1]
          def change
            remove_column :posts, :slug, :string
            add_column :posts, :votes, :integer, default: 0
            change_table(:posts) { |t| t.rename :title, :name }
            change_table(:posts) { |t| t.rename_index :by_title, :by_name }
            reversible { |way| way.down { drop_table :posts } }
            execute <<~SQL
              DROP TABLE tmp;
            SQL
          end
        end""",
    }
    assert tables(files) == {
        "posts": ["id no primary key", "name string no", "author_id yes references users", "votes integer yes 0"],
        "posts_tags": ["tag_id bigint no", "post_id bigint no"],
    }
    assert list(tables(files | {"db/schema.rb": 'create_table "users" do |t|\nend'})) == ["users"]


def test_a_prisma_schema_gives_columns_by_their_mapped_names_and_outranks_its_migrations():
    files = {
        "prisma/schema.prisma": """datasource db {
  provider = "postgresql" // ours
  url      = env("DATABASE_URL")
}
enum Role {
  ADMIN @map("admin")
  GUEST
}
/// A person
model User {
  id    Int    @id @default(autoincrement())
  role  Role?  @default(GUEST)
  posts Post[]

  @@map("users")
}""",
        "prisma/post.prisma": """model Post {
  userId Int    @map("user_id")
  title  String @db.VarChar(80)
  user   User   @relation("by", fields: [userId], references: [id], onDelete: Cascade)
  @@id([userId, title(sort: Desc)])
}""",
        "prisma/migrations/1_init/migration.sql": "CREATE TABLE gone (a int);",
    }
    assert tables(files) == {
        "users": ["id Int no autoincrement() primary key", "role Role yes GUEST"],
        "Post": ["user_id Int no primary key, references users", "title VarChar(80) no primary key"],
    }


def test_sqlalchemy_tables_take_columns_from_mixins_in_other_files():
    files = {
        "app/base.py": "import sqlalchemy as sa\nclass Stamped:\n    at = sa.Column(sa.DateTime, nullable=False)",
        "app/orders.py": """from sqlalchemy.orm import DeclarativeBase
from .base import Stamped
class Base(DeclarativeBase): pass
class Order(Stamped, Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)
    note: Mapped[str | None]
    user: Mapped[int] = mapped_column("user_id", ForeignKey("users.id"))
    lines: Mapped[list["Line"]] = relationship()
    cache: dict = {}
    _state = mapped_column("state", Text)
    state = synonym("_state")
class Gift(Order):
    wrap = Column(String(9))
class Tea(SQLModel, table=True):
    id: int | None = Field(default=None, primary_key=True)
tags = Table("tags", Base.metadata, Column("tag", Text, unique=True), schema="crm")
""",
        "app/models.py": "class OrderLine(db.Model):\n    n = db.Column(db.Integer)\n"
        "class Form(BaseModel):\n    a: int",
    }
    assert tables(files) == {
        "orders": [
            "wrap String(9) yes",
            "at DateTime no",
            "id int no primary key",
            "note str yes",
            "user_id int no references users",
            "state Text yes",
        ],
        "tea": ["id int no primary key"],
        "crm.tags": ["tag Text yes unique"],
        "order_line": ["n Integer yes"],
    }


def test_django_tables_are_named_and_keyed_as_django_does_it():
    files = {
        "core/models.py": """from django.db import models
class Dated(models.Model):
    at = models.DateTimeField(null=True)
    class Meta: abstract = True""",
        "store/apps.py": "class Config(AppConfig):\n    label = 'shop'",
        "store/sums.py": "from django.db import models\nclass Total(models.Func): output_field = models.FloatField()",
        "store/models/tea.py": """from django.db import models
from django.contrib.auth.models import AbstractUser
from core.models import Dated  # These were once sqlalchemy's.
class Tea(Dated):
    like = models.ManyToManyField("self")
    parent = models.ForeignKey("self", models.CASCADE)
class Green(Tea):
    class Meta: db_table = "greens"
class Cheap(Tea):
    class Meta: proxy = True
class Buyer(AbstractUser):
    vip = models.BooleanField(default=False)""",
    }
    key = "id automatic no primary key"
    assert tables(files) == {
        "shop_tea": [key, "at DateTimeField yes", "parent_id ForeignKey no references shop_tea"],
        "shop_tea_like": [key, *(f"{end}_tea_id ForeignKey no references shop_tea" for end in ("from", "to"))],
        "greens": ["tea_ptr_id OneToOneField no primary key, references shop_tea"],
        "shop_buyer": ["vip BooleanField no False"],
    }
    assert "Any columns from AbstractUser are not shown" in written(files)[0].sections[TABLES]["shop_buyer"]
